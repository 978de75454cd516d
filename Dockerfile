FROM python:3.14-slim

# curl is for the health checks. The rest is for builds, which Landlock confines in a container.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        curl git default-jdk-headless junit5 chromium fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY requirements.txt ./
RUN pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY client client
COPY services services
COPY shared shared
RUN pip install --no-cache-dir --no-deps .

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 homecrew && install --directory --owner homecrew /homecrew /cache
USER 10001
ENV HOMECREW_HOME=/homecrew HOMECREW_CACHE=/cache PYTHONUNBUFFERED=1
WORKDIR /homecrew

ENTRYPOINT ["homecrew"]
CMD ["--help"]
