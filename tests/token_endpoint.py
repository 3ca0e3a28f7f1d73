"""An OAuth 2 server on loopback, whose signed tokens a broker can check."""

import base64
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, ISSUER, AUDIENCE = "screening", "https://issuer.test", "kafka"


class TokenEndpoint(ThreadingHTTPServer):
    """`issued` are its tokens so far, each good for `life` seconds. While `down`, it answers 503."""

    def __init__(self, secret, certificate_file=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.secret, self.life, self.down, self.issued, self.forms = secret, 3600, False, [], []
        self._key = RSAKey.generate_key(2048, {"kid": "only", "alg": "RS256", "use": "sig"})
        self.public_keys = json.dumps({"keys": [self._key.as_dict(private=False)]})
        self.url = f"{'https' if certificate_file else 'http'}://127.0.0.1:{self.server_port}/token"
        if certificate_file:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate_file)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def issue(self, audience=AUDIENCE):
        now = int(time.time())
        claims = {"sub": CLIENT_ID, "iss": ISSUER, "aud": audience, "iat": now, "exp": now + self.life + 1}
        self.issued.append(jwt.encode({"alg": "RS256", "kid": "only"}, claims | {"n": len(self.issued)}, self._key))
        return self.issued[-1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.forms.append(form := dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if server.down:
            status, answer = 503, {}
        elif list(map(unquote, login.split(":"))) != [CLIENT_ID, server.secret]:
            status, answer = 401, {"error": "invalid_client", "error_description": f"{login} is wrong"}
        else:
            token = server.issue(form.get("audience", AUDIENCE))
            status, answer = 200, {"access_token": token, "token_type": "Bearer", "expires_in": server.life}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass
