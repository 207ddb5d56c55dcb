# Build it from the project's folder: docker build -f deployments/compose/Dockerfile -t corpusmill .
FROM python:3.11-slim
COPY pyproject.toml README.md /source/
COPY src /source/src
COPY flows /source/flows
COPY tasks /source/tasks
COPY providers /source/providers
RUN pip install --no-cache-dir "/source[postgres]" && rm -r /source && useradd --create-home --uid 1000 mill
USER mill
WORKDIR /home/mill
RUN mkdir -m 700 .corpusmill
ENV DO_NOT_TRACK=1
