# docker build --target serve -t subchar-serve .
# docker run --init -p 127.0.0.1:8501:8501 -v "$PWD/runs/ja-zh/export:/models/translator:ro" subchar-serve
FROM tensorflow/serving:2.20.0 AS serve
USER 1000:1000
EXPOSE 8500 8501
# Each op runs on one thread, because the ops are too small to parallelize.
# --tensorflow_inter_op_parallelism=-1 would disable the timeout and gRPC deadlines.
# Flags passed to `docker run` are appended to these.
ENTRYPOINT ["tensorflow_model_server", \
            "--port=8500", \
            "--rest_api_port=8501", \
            "--rest_api_timeout_in_ms=120000", \
            "--model_config_file=/models/translator/models.config", \
            "--tensorflow_intra_op_parallelism=1"]

# For sustained load. The batch scheduler holds a request without rows until another one arrives.
# A request occupies a REST or gRPC thread while it waits, so the thread counts limit the batches.
FROM serve AS serve-batching
ENTRYPOINT ["tensorflow_model_server", \
            "--port=8500", \
            "--rest_api_port=8501", \
            "--rest_api_timeout_in_ms=120000", \
            "--model_config_file=/models/translator/models.config", \
            "--tensorflow_intra_op_parallelism=1", \
            "--enable_batching=true", \
            "--batching_parameters_file=/models/translator/batching.config", \
            "--rest_api_num_threads=512", \
            "--grpc_max_threads=512"]

FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 1000 subchar && install -d -o subchar /workspace
WORKDIR /src
COPY constraints.txt ./

# TensorBoard only, without TensorFlow and CUDA.
FROM base AS tensorboard
RUN pip install -c constraints.txt tensorboard
USER 1000:1000
EXPOSE 6006
ENTRYPOINT ["tensorboard", "--logdir=/runs", "--host=0.0.0.0", "--port=6006"]

# docker build --target train -t subchar-train .
# docker run --gpus all --user "$(id -u):$(id -g)" -v "$PWD:/workspace" subchar-train trainer.task --help
FROM base AS train
COPY setup.py pyproject.toml README.md LICENSE NOTICE ./
COPY subchar_tf subchar_tf
COPY tfrecords_builder tfrecords_builder
COPY export export
COPY trainer trainer
# The gpu extra installs the CUDA libraries, so the host requires only the NVIDIA driver.
RUN pip install -c constraints.txt '.[gpu]'
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["python", "-m"]
CMD ["trainer.task", "--help"]
