no_calls: true
providers:
  lab:
    api: openai
    base_url: http://127.0.0.1:9/v1
  lab2:
    api: anthropic
    base_url: http://127.0.0.1:9
unvalidated: true
