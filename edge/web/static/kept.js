// What this tab remembers from page to page: the reviewer's place, and a form not yet signed.

export const recall = (key) => JSON.parse(sessionStorage.getItem(key));
export const keep = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));
