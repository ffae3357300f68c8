- role: user
  content: "Say «{{ say }}{% for stop in stops %} {{ loop.index }}.{{ stop.city }}{% endfor %}»{% if stops %} {{ stops | dump }}{% endif %}"
