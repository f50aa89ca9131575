# From the repository's root: docker build -f docs/deploy/Dockerfile -t IMAGE .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /reprise ./cmd/reprise

# The base has the public certificate authorities, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /reprise /reprise
USER 65532:65532
ENTRYPOINT ["/reprise"]
