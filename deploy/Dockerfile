# From the project's root: docker build -f deploy/Dockerfile -t brooklet .
FROM rust:1.100-trixie AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked && cp target/release/brooklet /brooklet

# `--build-context binary=FOLDER` takes a binary that is built already, in place of this one.
FROM scratch AS binary
COPY --from=build /brooklet /

FROM debian:trixie-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=binary /brooklet /usr/local/bin/
RUN install -d -m 700 -o 10001 -g 10001 /data
USER 10001:10001
WORKDIR /data
ENV BROOKLET_ADDR=0.0.0.0:3000 BROOKLET_DATA_DIR=/data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["brooklet"]
