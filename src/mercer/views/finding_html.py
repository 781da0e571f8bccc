"""A finding in a notebook."""

import html

from jinja2 import Template

from mercer.views.finding_model import Described
from mercer.views.finding_tables import tables
from mercer.views.finding_text import as_text, explanation, headline

_PAGE = Template(
    """\
<div style="border-left: 4px solid {{ '#c0392b' if faulty else '#888' }}; padding-left: 1em">
<p><strong>{{ headline }}</strong></p>
<div style="display: flex; flex-wrap: wrap; gap: 2em; align-items: flex-start">
{% for caption, table in tables.items() %}
<table><caption>{{ caption }}</caption>
<thead><tr>{% for cell in table[0] %}<th>{{ cell }}</th>{% endfor %}</tr></thead>
<tbody>{% for row in table[1:] %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>{% endfor %}</tbody>
</table>
{% endfor %}
</div>
{% for paragraph in paragraphs %}<p>{{ paragraph }}</p>{% endfor %}
</div>""",
    autoescape=True,
)


def as_html(finding: Described) -> str:
    if finding.answer is not None or finding.argument is not None:
        return f"<pre>{html.escape(as_text(finding))}</pre>"
    parts = {"headline": headline(finding), "tables": tables(finding), "paragraphs": explanation(finding)}
    return str(_PAGE.render(faulty=finding.faulty, **parts))
