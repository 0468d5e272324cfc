"""Translates its arguments over gRPC, with TF Serving.

    python examples/grpc_client.py --address=localhost:8500 "猫が好きです。"

It requires tensorflow-serving-api, but not subchar-tf.
"""

import argparse
import sys
from typing import Any

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

TIMEOUT_SECONDS = 120  # The server has no gRPC timeout other than the client's.


def translate_texts(address: str, model_name: str, texts: list[str]) -> list[dict[str, Any]]:
    """Returns the `translation`, `score` and `status` of each text."""
    if not texts:  # A server with batching would hold the request.
        return []
    rows = [text.encode(errors="surrogatepass") for text in texts]
    request = predict_pb2.PredictRequest()
    request.model_spec.name = model_name
    request.model_spec.signature_name = "serving_default"
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(rows, tf.string))
    options = [("grpc.max_receive_message_length", -1)]  # The default is 4 MiB.
    with grpc.insecure_channel(address, options) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        outputs = stub.Predict(request, timeout=TIMEOUT_SECONDS).outputs
    columns = (tf.make_ndarray(outputs[name]) for name in ("translation", "score", "status"))
    return [
        {"translation": translation.decode(), "score": float(score), "status": status.decode()}
        for translation, score, status in zip(*columns)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--address", default="localhost:8500")
    parser.add_argument("--model_name", default="translator")
    parser.add_argument("texts", nargs="+")
    args = parser.parse_args()
    try:
        rows = translate_texts(args.address, args.model_name, args.texts)
    except grpc.RpcError as error:
        sys.exit(f"error: {error.code().name}: {error.details()}")
    for row in rows:
        print(row["status"], f"{row['score']:.3f}", row["translation"], sep="\t")


if __name__ == "__main__":
    main()
