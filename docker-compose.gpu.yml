# Workers on an NVIDIA GPU. The host needs the NVIDIA Container Toolkit.
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
services:
  worker:
    environment:
      # Named, so that a missing GPU is an error and not a slow worker.
      MOODSTREAM_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
