# One image for every role. From the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/tradehelm \
    && /opt/tradehelm/bin/pip install --require-hashes --no-deps -r requirements.txt
COPY . .
RUN /opt/tradehelm/bin/pip install --no-deps .

FROM python:3.11-slim-bookworm
# The base image has no bytecode, and neither the roles nor the sandbox may write any.
# There is no bubblewrap, whose namespaces containers forbid: Landlock and seccomp confine agents.
RUN python -m compileall -q -x '/(test|tests|site-packages)/' /usr/local/lib/python3.11 \
    && useradd --uid 10001 --no-log-init --create-home tradehelm \
    && install -d -o tradehelm -m 0700 /var/lib/tradehelm /var/cache/tradehelm
COPY --from=build /opt/tradehelm /opt/tradehelm
ENV PATH=/opt/tradehelm/bin:$PATH \
    TRADEHELM_HOME=/var/lib/tradehelm \
    TRADEHELM_CACHE=/var/cache/tradehelm
USER 10001
EXPOSE 8000
ENTRYPOINT ["tradehelm"]
CMD ["--help"]
