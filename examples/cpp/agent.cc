// Balances CartPole, deciding on every second tick. Usage: agent HOST:PORT
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "tickwire/v1/simulation_service.grpc.pb.h"

namespace pb = tickwire::v1;
using Stub = pb::SimulationService::Stub;

template <typename Request, typename Response>
Response Call(Stub& stub, grpc::Status (Stub::*rpc)(grpc::ClientContext*, const Request&, Response*),
              const Request& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
  Response response;
  if (const grpc::Status status = (stub.*rpc)(&context, request, &response); !status.ok()) {
    std::cerr << status.error_message() << "\n";
    std::exit(1);
  }
  return response;
}

int Policy(const pb::Tensor& observation) {
  float seen[4];  // Position, velocity, angle and angular velocity, little-endian.
  std::memcpy(seen, observation.data().data(), sizeof seen);
  return 0.1 * seen[0] + 0.3 * seen[1] + 5 * seen[2] + seen[3] > 0;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: agent HOST:PORT\n";
    return 2;
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // Large batches pass the default of 4 MiB.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  Stub stub(grpc::CreateCustomChannel(argv[1], grpc::InsecureChannelCredentials(), arguments));

  pb::CreateSessionRequest create;
  create.set_env_id("CartPole-v1");
  create.mutable_options()->add_decision_period(2);
  const std::string id = Call(stub, &Stub::CreateSession, create).session_id();

  pb::ResetRequest reset;
  reset.set_session_id(id);
  reset.set_seed(0);
  pb::Outcome outcome = Call(stub, &Stub::Reset, reset).outcome();

  double score = 0;
  while (!outcome.terminated(0) && !outcome.truncated(0)) {
    pb::StepRequest step;
    step.set_session_id(id);
    step.add_actions(Policy(outcome.observations()));
    outcome = Call(stub, &Stub::Step, step).outcome();
    score += outcome.rewards(0);
  }
  std::cout << "CartPole-v1: score " << score << " in " << outcome.info().episode_ticks(0)
            << " ticks\n";

  pb::CloseSessionRequest close;
  close.set_session_id(id);
  Call(stub, &Stub::CloseSession, close);
}
