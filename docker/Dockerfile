# Build from the root of the checkout: make docker-build, or docker build -f docker/Dockerfile -t visaudit .
ARG BASE_IMAGE=nvidia/cuda:13.0.1-base-ubuntu24.04
FROM ${BASE_IMAGE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates git make python3 python3-venv wordnet-base \
    && rm -rf /var/lib/apt/lists/*

ENV VENV=/opt/venv PATH=/opt/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ENV PIP_NO_CACHE_DIR=1 DVC_NO_ANALYTICS=1
WORKDIR /visaudit

# The dependencies get a layer of their own, so that editing the source does not download them again.
COPY requirements.lock ./
RUN python3 -m venv "$VENV" && pip install --no-deps --no-compile --requirement requirements.lock

# Whoever calls it runs it, and the image cannot know that user: so anyone may write here and at home.
COPY . .
RUN make setup && mkdir -p /home/visaudit/.cache && chmod -R a+rwX /visaudit /home/visaudit
ENV HOME=/home/visaudit USER=visaudit LOGNAME=visaudit PYTHONPYCACHEPREFIX=/home/visaudit/.cache/bytecode

CMD ["make", "reproduce"]
