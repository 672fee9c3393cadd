ARG BASE
FROM $BASE
COPY index.html /www/index.html
