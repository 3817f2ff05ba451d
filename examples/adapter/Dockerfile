# Adds this adapter to Sluice's image. Run `npm pack` first.
ARG SLUICE_IMAGE

FROM node:24-trixie-slim AS adapters
WORKDIR /adapters
COPY *.tgz ./
# The peers are left out, since the image has core already.
RUN npm install --prefix . --legacy-peer-deps --ignore-scripts ./*.tgz

FROM ${SLUICE_IMAGE}
COPY --from=adapters /adapters/node_modules /app/adapters/node_modules
