# TF Serving for one job, and TensorBoard for all jobs in the runs directory:
#     JOB=ja-zh docker compose up
# Neither server authenticates its clients, so their ports are published on loopback only.
services:
  serving:
    build:
      context: .
      target: ${TARGET:-serve}  # or serve-batching
    init: true  # As PID 1, TF Serving would ignore SIGTERM.
    ports:
      - "127.0.0.1:8500:8500"  # gRPC
      - "127.0.0.1:8501:8501"  # REST
    volumes:
      - type: bind
        source: ${RUNS:-./runs}/${JOB:-demo-transformer_mpe-ja-zh}/export
        target: /models/translator
        read_only: true
        bind:
          create_host_path: false

  tensorboard:
    build:
      context: .
      target: tensorboard
    init: true
    ports:
      - "127.0.0.1:6006:6006"
    volumes:
      - type: bind
        source: ${RUNS:-./runs}
        target: /runs
        read_only: true
        bind:
          create_host_path: false
