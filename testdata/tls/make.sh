#!/usr/bin/env bash
# Makes the tests' certificates with the tools that users have. None guards anything.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -f ./*.pem ./*.key ./*.p12 ./*.jks ./*.der

readonly store=canary-store key=canary-key
life=(-startdate 2020/01/01 -validity 36500)
tool() { keytool -noprompt -storepass $store "$@"; }
pair() { tool -genkeypair -keystore "$1" -alias "$2" -dname "CN=$2" -keyalg "$3" "${life[@]}" "${@:4}"; }
sign() { tool -certreq -keystore "$1" -alias "$2" | tool -gencert -rfc -keystore "$work/ca.p12" -alias ca "${life[@]}" "${@:3}"; }
key_of() { openssl pkcs12 -in "$1" -passin pass:$store -nocerts -nodes | openssl pkey; }
leaf() { openssl x509; }

pair "$work/ca.p12" ca EC -ext bc:c
tool -exportcert -rfc -keystore "$work/ca.p12" -alias ca | leaf >ca.pem
openssl x509 -in ca.pem -outform der -out ca.der
tool -importcert -keystore trust.p12 -alias ca -file ca.pem
tool -importcert -keystore trust.jks -storetype JKS -alias ca -file ca.pem

pair "$work/stranger.p12" stranger EC
{ key_of "$work/stranger.p12" && tool -exportcert -rfc -keystore "$work/stranger.p12" -alias stranger | leaf; } >stranger.pem

pair "$work/server.p12" localhost EC
{ key_of "$work/server.p12" && sign "$work/server.p12" localhost -ext san=ip:127.0.0.1 | leaf; } >server.pem

# As Kafka's manual has it: the authority, and then the signed certificate, go into the key's store.
pair client.p12 client RSA -keysize 2048
sign client.p12 client | leaf >client.pem
tool -importcert -keystore client.p12 -alias ca -file ca.pem
tool -importcert -keystore client.p12 -alias client -file client.pem
keytool -importkeystore -noprompt -srckeystore client.p12 -srcstorepass $store -srcalias client \
	-destkeystore client.jks -deststoretype JKS -deststorepass $store -destkeypass $key

key_of client.p12 >client.key
openssl pkcs8 -topk8 -in client.key -v2 aes256 -passout pass:$key -out client-aes.key
openssl pkcs8 -topk8 -in client.key -v1 PBE-SHA1-3DES -passout pass:$key -out client-3des.key
openssl rsa -in client.key -traditional -aes128 -passout pass:$key -out client-legacy.key
openssl pkcs12 -export -in client.pem -inkey client.key -certfile ca.pem -passout pass:$store -out client-openssl.p12
