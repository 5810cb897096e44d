# docker compose -f deploy/compose.yaml up -d, and then for a sign-in link:
# docker compose -f deploy/compose.yaml exec brooklet brooklet link
name: brooklet

services:
  brooklet:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # For this machine and its reverse proxy. Docker would publish a bare port past the firewall.
    ports: ["127.0.0.1:3000:3000"]
    environment:
      BROOKLET_PUBLIC_URL: ${BROOKLET_PUBLIC_URL:-}
      # Behind a proxy, the gateway of this network. Without it, everyone shares one allowance of wrong passwords.
      BROOKLET_TRUSTED_PROXIES: ${BROOKLET_TRUSTED_PROXIES:-}
    volumes: ["data:/data"]
    restart: unless-stopped
    # Longer than BROOKLET_DRAIN.
    stop_grace_period: 35s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]

volumes:
  data:
