# Run `scripts/build packages` first.
# Add your projects' toolchains here, or in an image that starts from this one.
FROM debian:12-slim
COPY build/packages/*.deb /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends /tmp/*.deb ca-certificates openssh-client \
      python3 python3-pip python3-pytest python3-venv tzdata \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/reprise reprise \
 && install -d -m 700 -o reprise -g reprise /run/reprise
COPY packaging/docker/reprise-entry /usr/local/bin/
USER 10001:10001
ENV REPRISE_HOME=/var/lib/reprise
CMD ["reprise", "agent"]
