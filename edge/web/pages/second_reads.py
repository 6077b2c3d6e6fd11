"""Reading a signed slide a second time, blind."""

from flask import Blueprint

pages = Blueprint("second_reads", __name__)
