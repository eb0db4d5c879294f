# zkcheck with a Java of its own: servers run as processes inside the container.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /zkcheck ./cmd/zkcheck

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates openjdk-17-jre-headless \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home zkcheck \
 && install --directory --owner zkcheck /work \
 && install --directory --mode 1777 /var/cache/zkcheck
COPY --from=build /zkcheck /usr/local/bin/zkcheck
# Outside any home folder, so that the container also works with --user.
ENV ZKCHECK_CACHE=/var/cache/zkcheck
USER 1000
WORKDIR /work
ENTRYPOINT ["zkcheck"]
