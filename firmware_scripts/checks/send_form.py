"""Open a page of the rig that this runs on, and send its form: send_form.py PATH [NAME=VALUE...]"""

import re
import sys
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

if __name__ == "__main__":
    browser, address = build_opener(HTTPCookieProcessor), f"http://127.0.0.1:8080{sys.argv[1]}"
    try:
        page = browser.open(address).read().decode()
        if typed := dict(field.split("=", 1) for field in sys.argv[2:]):
            hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page))
            page = browser.open(address, urlencode(hidden | typed).encode()).read().decode()
    except HTTPError as error:
        sys.exit(error.read().decode())
    print(page)
