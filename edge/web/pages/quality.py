"""The laboratory's quality, month by month and against known diagnoses."""

from flask import Blueprint

pages = Blueprint("quality", __name__)
