FROM node:24-trixie-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --no-audit --no-fund
RUN node tools/src/release/bundle.ts dist

FROM debian:trixie-slim
COPY --from=build /usr/local/bin/node /usr/local/bin/node
COPY --from=build /src/dist /app
# An image that is built from this one puts its own adapters into node_modules here.
WORKDIR /app/adapters
# The user has no entry in /etc/passwd, from which Node could learn a home.
ENV HOME=/
USER 65532:65532
ENTRYPOINT ["node", "/app/node_modules/@sluice/cli/bin/sluice.js"]
CMD ["run"]
