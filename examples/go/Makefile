# Builds with Debian's Go and gRPC packages, which live in a GOPATH and need no network.
PROTO := ../../proto
PROTOS := $(addprefix tickwire/v1/,options.proto outcome.proto simulation_service.proto tensor.proto)
STUBS := build/src/tickwire/v1/simulation_service_grpc.pb.go
export GO111MODULE := off
export GOPATH := $(CURDIR)/build:/usr/share/gocode

all: build/agent build/conformance

build/%: %/main.go $(STUBS)
	go build -o $@ ./$*
	@touch $@

$(STUBS): $(addprefix $(PROTO)/,$(PROTOS))
	mkdir -p build/src
	protoc -I$(PROTO) --go_out=build/src --go-grpc_out=build/src $(PROTOS)
