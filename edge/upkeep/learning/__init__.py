"""Learning on site: hyperboxes grown from signed reviews, which then shift cells' abnormality."""
