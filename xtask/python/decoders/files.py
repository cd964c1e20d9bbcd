"""What a decoder's folder holds beside `model.onnx`."""

TOKENIZER = "tokenizer.json"
# Further inputs, which go to every run.
CONTEXT = "context.safetensors"
# Of the models that onnxruntime-genai's builder has made.
GENAI_CONFIG = "genai_config.json"

# The 4-bit model as its peers run it. In the first, only the last position has logits.
PRUNED = "pruned"
GGUF = "q4_0.gguf"
