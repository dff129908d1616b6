# From the repository's root: docker build -f deploy/Dockerfile -t winnow .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -tags grpcnotrace -ldflags='-s -w' -o /out/winnow ./cmd/winnow \
    && mkdir /out/data /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/winnow /winnow
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
# The default store is a file under /data. The admin listener stays on loopback
# until it is given an address and a token.
ENV WINNOW_LISTEN=:8484 XDG_DATA_HOME=/data
EXPOSE 8484 8485
ENTRYPOINT ["/winnow"]
CMD ["serve"]
