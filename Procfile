ollama: ./run serve ollama
manager: ./run serve manager
agent-mistral: ./run serve agent-mistral
agent-llama3: ./run serve agent-llama3
agent-phi3: ./run serve agent-phi3
agent-qwen: ./run serve agent-qwen
