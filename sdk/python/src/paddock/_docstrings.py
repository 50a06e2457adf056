"""Reads docstrings in the styles of Google, Sphinx and NumPy."""

import inspect
import re
import textwrap

_SECTION = re.compile(r"^(?:(?:(?:Keyword )?Arg(?:ument)?s|Parameters|Attributes|Returns|Raises|Examples?):$|\w.*\n-{3,}$|:\w.*:\s)", re.M)
_GOOGLE = re.compile(r"^(?:(?:Keyword )?Arg(?:ument)?s|Parameters|Attributes):\n((?: .*\n|\n)*)", re.M)
_NUMPY = re.compile(r"^(?:Parameters|Attributes)\n-{3,}\n((?:(?!.*\n-{3,}\n).*\n)*)", re.M)


def parse_docstring(doc: str | None) -> tuple[str, dict[str, str]]:
    """Gives the text before the first section, and the description of each parameter."""
    doc = inspect.cleandoc(doc or "") + "\n"
    entries = re.findall(r"^:param (?:[^:\n]* )?(\w+):(.*(?:\n .*)*)", doc, re.M)
    for section in _GOOGLE.findall(doc):
        entries += re.findall(r"^(\w+)(?: \(.*?\))?:(.*(?:\n .*)*)", textwrap.dedent(section), re.M)
    for section in _NUMPY.findall(doc):
        entries += re.findall(r"^(\w+(?:, \w+)*)(?: ?:.*)?((?:\n .*)+)", section, re.M)
    return _SECTION.split(doc)[0].strip(), {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}
