// Prints a line for each call of the conformance cases, made on a Play stream.
// Usage: conformance HOST:PORT conformance.json
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <grpcpp/grpcpp.h>
#include <openssl/sha.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>

#include "tickwire/v1/simulation_service.grpc.pb.h"

namespace pb = tickwire::v1;
namespace json = google::protobuf::util;
using google::protobuf::Struct;

void Check(bool holds, const std::string& complaint) {
  if (holds) return;
  std::cerr << complaint << "\n";
  std::exit(1);
}

template <typename Request>
Request* Parse(const google::protobuf::Value& value, Request* request) {
  std::string text;
  const bool parsed =
      json::MessageToJsonString(value, &text).ok() && json::JsonStringToMessage(text, request).ok();
  Check(parsed, "not a valid request: " + text);
  return request;
}

template <typename List>
void PrintList(const List& list) {
  for (int i = 0; i < list.size(); i++) std::cout << (i ? "," : " ") << std::boolalpha << list[i];
}

void Report(const pb::Outcome& outcome) {
  const std::string& data = outcome.observations().data();
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(), digest);
  for (int i = 0; i < 8; i++) std::printf("%02x", digest[i]);
  PrintList(outcome.rewards());
  PrintList(outcome.terminated());
  PrintList(outcome.truncated());
  PrintList(outcome.info().ticks());
  std::cout << "\n";
}

void Run(pb::SimulationService::Stub& stub, const Struct& test_case) {
  grpc::ClientContext context;
  const auto stream = stub.Play(&context);
  pb::PlayRequest request;
  const auto ask = [&] {
    pb::PlayResponse response;
    if (!stream->Write(request) || !stream->Read(&response)) {
      Check(false, stream->Finish().error_message());
    }
    Check(!response.has_failure(), response.failure().message());
    return response;
  };

  Parse(test_case.fields().at("create"), request.mutable_create_session());
  const std::string id = ask().create_session().session_id();
  for (const auto& value : test_case.fields().at("calls").list_value().values()) {
    const auto& call = value.struct_value().fields();
    request.Clear();
    if (call.contains("reset")) {
      Parse(call.at("reset"), request.mutable_reset())->set_session_id(id);
      Report(ask().reset().outcome());
    } else {
      Parse(call.at("step"), request.mutable_step())->set_session_id(id);
      Report(ask().step().outcome());
    }
  }
  request.mutable_close_session()->set_session_id(id);
  ask();
  stream->WritesDone();
  const grpc::Status status = stream->Finish();
  Check(status.ok(), status.error_message());
}

int main(int argc, char** argv) {
  Check(argc == 3, "usage: conformance HOST:PORT conformance.json");
  std::ifstream input(argv[2]);
  Struct file;
  const std::string text(std::istreambuf_iterator<char>(input), {});
  Check(json::JsonStringToMessage(text, &file).ok(), std::string("cannot read ") + argv[2]);
  pb::SimulationService::Stub stub(grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));
  for (const auto& test_case : file.fields().at("cases").list_value().values()) {
    Run(stub, test_case.struct_value());
  }
}
