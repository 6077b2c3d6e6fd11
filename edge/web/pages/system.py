"""The rig's models, software, clock and power."""

from flask import Blueprint

pages = Blueprint("system", __name__)
