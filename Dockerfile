FROM python:3.11-slim AS build
# Any of postgres, ray, s3 and surya, with commas between. Replicas need "postgres,s3".
ARG EXTRA=""
WORKDIR /source
COPY . .
RUN scripts/install-into /opt/ocrmill "$EXTRA"

FROM python:3.11-slim
# These are Tesseract's names. With none, the image reads only Latin, Chinese and Japanese on the CPU.
ARG LANGUAGES="ara ben ell fas heb hin kor rus tam tha ukr vie"
COPY scripts/install-languages scripts/install-libreoffice /usr/local/bin/
RUN install-languages $LANGUAGES && install-libreoffice && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/ocrmill /opt/ocrmill
RUN useradd --create-home --uid 10001 ocrmill && install -d -o ocrmill /data
USER 10001
# Listening beyond loopback still needs OCRMILL_API_KEY, OCRMILL_TEAMS_FILE or OCRMILL_ALLOW_UNAUTHENTICATED.
ENV PATH=/opt/ocrmill/bin:$PATH OCRMILL_HOST=0.0.0.0 OCRMILL_PORT=8000 OCRMILL_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"OCRMILL_PORT\"]}/healthz', timeout=5)"]
ENTRYPOINT ["ocrmill"]
CMD ["serve"]
