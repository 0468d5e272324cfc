"""Translates its arguments over REST, with TF Serving or `python -m export.serve`.

    python examples/rest_client.py --address=localhost:8501 "猫が好きです。"

It requires only the Python standard library.
"""

import argparse
import base64
import json
import sys
import urllib.error
import urllib.request
from typing import Any

TIMEOUT_SECONDS = 130  # Above the server's 120 s, so that its error response arrives.


def translate_texts(address: str, model_name: str, texts: list[str]) -> list[dict[str, Any]]:
    """Returns the `translation`, `score` and `status` of each text."""
    if not texts:  # The server rejects empty `instances`.
        return []
    # In base64, a lone surrogate fails only its own row. As a JSON escape, it fails the request.
    rows = [
        {"b64": base64.b64encode(text.encode(errors="surrogatepass")).decode()} for text in texts
    ]
    request = urllib.request.Request(
        f"http://{address}/v1/models/{model_name}:predict",
        json.dumps({"instances": rows}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)["predictions"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--address", default="localhost:8501")
    parser.add_argument("--model_name", default="translator")
    parser.add_argument("texts", nargs="+")
    args = parser.parse_args()
    try:
        rows = translate_texts(args.address, args.model_name, args.texts)
    except urllib.error.HTTPError as error:
        sys.exit(f"error: {error.code}: {error.read().decode()}")
    except OSError as error:
        sys.exit(f"error: no response from {args.address}: {error}")
    for row in rows:
        print(row["status"], f"{row['score']:.3f}", row["translation"], sep="\t")


if __name__ == "__main__":
    main()
