FROM python:3.12.11-slim-bookworm

# The dependencies come first, so that a change to the code does not download PyTorch again.
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN python -m pip install --no-cache-dir --constraint constraints.txt uv
RUN python -m uv pip install --system --no-cache --compile-bytecode --constraints constraints.txt --requirements pyproject.toml

COPY . .
RUN python -m uv pip install --system --no-cache --compile-bytecode --no-deps .

RUN useradd --uid 10001 --create-home moodstream && install --directory --owner moodstream --mode 700 /data
USER 10001
WORKDIR /data
ENV MOODSTREAM_HOME=/data HF_HUB_OFFLINE=1

# The built-in bundle is part of the package. The build fails unless it scores with no network.
RUN --network=none moodstream detect /src/moodstream/sample/data

ENTRYPOINT ["moodstream"]
CMD ["worker"]
