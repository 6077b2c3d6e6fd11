"""Choosing the language of the pages."""

from flask import Blueprint

pages = Blueprint("language", __name__)
