# What belongs to this machine or one invocation. Every key also works with --config.
# What is judged, and how, is in data/scorers/.

# The most that one invocation may spend, over all its jobs.
max_cost_usd: 10

# openai, anthropic, openrouter, gemini, deepseek, ollama, vllm, llamacpp and fake are built in.
# providers:
#   openai: {concurrency: 32, requests_per_minute: 5000}
#   lab: {api: openai, base_url: "http://127.0.0.1:8000/v1", api_key_env: LAB_KEY}

# scorers: [my-scorer]   # build only these
# match: "llm-*"         # use only the arms that match
# no_calls: true         # use stored verdicts only
# batch: true            # half the price, and up to a day's wait

# The example's judges are fake, so the gate would refuse them. A scorer that is not listed here has to pass it.
unvalidated: [news-grade, news-pick, news-pairwise]
