FROM python:3.12.11-slim-bookworm

# The dependencies come first, so that a change to the code does not download PyTorch again.
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN python -m pip install --no-cache-dir --constraint constraints.txt uv
RUN python -m uv pip install --system --no-cache --compile-bytecode --constraints constraints.txt --requirements pyproject.toml

COPY . .
RUN python -m uv pip install --system --no-cache --compile-bytecode --no-deps .

# The built-in bundle's readers come from the model hub. They are fetched here, so that a container needs no network.
ENV HF_HOME=/opt/huggingface
RUN python -c "import moodstream; moodstream.load_model('builtin')" && mkdir -p $HF_HOME && chmod -R a+rX $HF_HOME

RUN useradd --uid 10001 --create-home moodstream && install --directory --owner moodstream --mode 700 /data
USER 10001
WORKDIR /data
ENV MOODSTREAM_HOME=/data HF_HUB_OFFLINE=1

# The build fails unless the built-in bundle scores with no network.
RUN --network=none moodstream detect /src/moodstream/sample/data

ENTRYPOINT ["moodstream"]
CMD ["worker"]
