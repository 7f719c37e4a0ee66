"""Serves all-MiniLM-L6-v2, in 8 bits, at POST /v1/embeddings. It prints its URL once it listens."""

import functools
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
weights, vocabulary = (
    hf_hub_download("Xenova/all-MiniLM-L6-v2", name, revision=REVISION)
    for name in ("onnx/model_quantized.onnx", "tokenizer.json")
)
if "--download" in sys.argv:
    sys.exit()

tokenizer = Tokenizer.from_file(vocabulary)
tokenizer.no_padding()
tokenizer.enable_truncation(256)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = onnxruntime.InferenceSession(weights, options)


# One text at a time, so that a vector does not depend on its batch.
@functools.cache
def embed(text):
    ids = numpy.array([tokenizer.encode(text).ids], dtype=numpy.int64)
    inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
    return json.dumps(model.run(None, inputs)[0][0].mean(axis=0).astype(float).round(5).tolist())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        data = ",".join(f'{{"index":{at},"embedding":{embed(text)}}}' for at, text in enumerate(texts))
        body = f'{{"data":[{data}]}}'.encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
server.serve_forever()
