# The fusion center. From the checkout's root: docker build -f deploy/Dockerfile -t bandwatch .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/bandwatch UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# Dependencies first, so that a change of code rebuilds only the last step.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-default-groups --no-install-project
COPY README.md LICENSE ./
COPY common common
COPY node node
COPY fusion fusion
RUN uv sync --frozen --no-default-groups --no-editable

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --home-dir /data --no-create-home bandwatch && install -d -m 700 -o bandwatch -g bandwatch /data
COPY --from=build /opt/bandwatch /opt/bandwatch
COPY deploy/docker/share-secrets.sh /usr/local/bin/
ENV PATH=/opt/bandwatch/bin:$PATH BANDWATCH_DATA=/data
USER bandwatch
WORKDIR /data
VOLUME /data
# Nodes, the feed, and HTTP, which on this address needs the token.
EXPOSE 5580 5581 8580
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8580/healthz')"]
CMD ["bandwatch", "fusion", "--http", "0.0.0.0:8580"]
