"""Answers 200 to a request that openapi-core finds valid for a document, and 422 with its reasons to any other."""

import json
import logging
import sys

from jsonschema_path import SchemaPath
from openapi_core import V30RequestValidator, V31RequestValidator
from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest
from werkzeug import Request, Response
from werkzeug.serving import make_server

with open(sys.argv[1], encoding="utf-8") as file:
    document = {**json.load(file), "servers": [{"url": "/"}]}
Validator = V30RequestValidator if document["openapi"].startswith("3.0") else V31RequestValidator
validator = Validator(SchemaPath.from_dict(document))


@Request.application
def application(request):
    try:
        errors = [f"{error}: {error.__cause__}" for error in validator.iter_errors(WerkzeugOpenAPIRequest(request))]
    except Exception as error:
        errors = [f"openapi-core failed: {error!r}"]
    body = {"title": "Invalid request", "detail": "; ".join(errors)} if errors else {}
    return Response(json.dumps(body), 422 if errors else 200, content_type="application/json")


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, application)
print(f"listening on http://127.0.0.1:{server.port}", flush=True)
server.serve_forever()
