PROTO := ../../proto
NAMES := options outcome simulation_service tensor
STUBS := $(NAMES:%=build/tickwire/v1/%.pb.o) build/tickwire/v1/simulation_service.grpc.pb.o
CXXFLAGS += -std=c++17 -Wall -isystem build $(shell pkg-config --cflags protobuf)
LDLIBS += $(shell pkg-config --libs grpc++ protobuf libcrypto)

all: build/agent build/conformance

build/agent build/conformance: build/%: %.cc $(STUBS)
	$(CXX) $(CXXFLAGS) $^ $(LDLIBS) -o $@

$(STUBS): build/generated
	$(CXX) $(CXXFLAGS) -c $(@:.o=.cc) -o $@

build/generated: $(NAMES:%=$(PROTO)/tickwire/v1/%.proto)
	mkdir -p build
	protoc -I$(PROTO) --cpp_out=build --grpc_out=build \
		--plugin=protoc-gen-grpc="$$(command -v grpc_cpp_plugin)" $^
	touch $@
