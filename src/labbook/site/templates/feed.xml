<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>urn:labbook:{{ view.id }}</id>
  <title type="text">{{ view.title }}</title>
  <updated>{{ view.updated }}</updated>
  <link href="{{ view.base or './' }}"/>
  <link rel="self" href="{{ view.base }}{{ view.path }}"/>
  {% for post in view.posts %}
  <entry>
    <id>urn:labbook:record:{{ post.id }}</id>
    <title type="text">{% if post.ref.status != "current" %}[{{ post.ref.status }}] {% endif %}{{ post.ref.title }}</title>
    <link href="{{ view.base }}{{ post.ref.url }}"/>
    <author><name>{{ post.author }}</name></author>
    <published>{{ post.published }}</published>
    <updated>{{ post.updated }}</updated>
    <category term="{{ post.ref.kind }}"/>
    <summary type="text">{% for says, ref in post.links %}{{ says }}: {{ ref.title }}&#10;{% endfor %}{{ post.summary }}
      {% for table in post.moves %}
      {{ table.finding }}: {{ table.summary or "moved" }}
      {% for row in table.rows() %}
      - {{ row.label }}: {{ row.before.value if row.before else "no row" }} → {{ row.after.value if row.after else "no row" }}
      {% endfor %}
      {% if table.more %}
      {{ table.more | count("more row") }} moved.
      {% endif %}
      {% endfor %}
      {% if post.more_findings %}
      {{ post.more_findings | count("more finding") }} moved.
      {% endif %}
    </summary>
  </entry>
  {% endfor %}
</feed>
