# From the project's root: docker build -f deploy/Dockerfile -t brooklet .
FROM rust:1.100-trixie AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked && cp target/release/brooklet /brooklet

FROM debian:trixie-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /brooklet /usr/local/bin/
RUN install -d -m 700 -o 10001 -g 10001 /data
USER 10001:10001
WORKDIR /data
ENV BROOKLET_ADDR=0.0.0.0:3000 BROOKLET_DATA_DIR=/data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["brooklet"]
