ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/packages.txt scripts/
RUN apt-get update \
 && sed -n '/^# build/,/^# test/{/^#/!p}' scripts/packages.txt \
    | DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends
COPY . .
# The list of libraries to install comes from the programs, so it holds for any base.
RUN cmake --preset release -DTENSORWELL_BUILD_TESTS=OFF \
 && cmake --build build --target tensorwell tensorwell-server \
 && cmake --install build --component programs --strip --prefix /out \
 && install deploy/entrypoint.sh /out/bin \
 && mkdir debian && touch debian/control \
 && dpkg-shlibdeps -T/out/libraries /out/bin/tensorwell*

FROM ${BASE}
LABEL org.opencontainers.image.title="Tensorwell" \
      org.opencontainers.image.description="Reproducible tensors and determinants over gRPC"
COPY --from=build /out/libraries /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get satisfy -y --no-install-recommends \
    ca-certificates tini "$(sed -n 's/^shlibs:Depends=//p' /tmp/libraries)" \
 && rm -rf /tmp/libraries /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY --from=build /out/bin /usr/local/bin/
# Numeric, so that Kubernetes can check that it is not root.
USER 65532:65532
# `docker stop` kills a container after 10 seconds, so the grace period is shorter.
ENV TENSORWELL_LISTEN=[::]:50051 \
    TENSORWELL_HEALTH_LISTEN=127.0.0.1:50052 \
    TENSORWELL_GRACE_SECONDS=8
EXPOSE 50051
# The health port is plaintext whatever the main one is, so the check drops the TLS variables.
HEALTHCHECK --interval=3s --timeout=5s --start-period=10s --retries=5 \
  CMD ["sh", "-c", "exec env -i /usr/local/bin/tensorwell health \"--server=$TENSORWELL_HEALTH_LISTEN\""]
# Without an init, the kernel would keep Ctrl-C and `docker stop` from the command line.
ENTRYPOINT ["tini", "--", "entrypoint.sh"]
CMD ["tensorwell-server"]
