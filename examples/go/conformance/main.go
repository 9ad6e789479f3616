// Prints a line for each call of the conformance cases, made on a Play stream.
// Usage: conformance HOST:PORT conformance.json
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "tickwire/v1"
)

type testCase struct {
	Create json.RawMessage
	Calls  []struct{ Reset, Step json.RawMessage }
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: conformance HOST:PORT conformance.json")
	}
	text, err := os.ReadFile(os.Args[2])
	check(err)
	var file struct{ Cases []testCase }
	check(json.Unmarshal(text, &file))
	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	check(err)
	defer connection.Close()
	for _, c := range file.Cases {
		run(pb.NewSimulationServiceClient(connection), c)
	}
}

func run(client pb.SimulationServiceClient, c testCase) {
	stream, err := client.Play(context.Background())
	check(err)
	defer stream.CloseSend()
	ask := func(request *pb.PlayRequest) *pb.PlayResponse {
		check(stream.Send(request))
		response, err := stream.Recv()
		check(err)
		if failure := response.GetFailure(); failure != nil {
			log.Fatal(failure.Message)
		}
		return response
	}

	create := parse(c.Create, &pb.CreateSessionRequest{})
	id := ask(&pb.PlayRequest{Request: &pb.PlayRequest_CreateSession{CreateSession: create}}).GetCreateSession().SessionId
	for _, call := range c.Calls {
		if call.Reset != nil {
			reset := parse(call.Reset, &pb.ResetRequest{})
			reset.SessionId = id
			report(ask(&pb.PlayRequest{Request: &pb.PlayRequest_Reset_{Reset_: reset}}).GetReset_().Outcome)
		} else {
			step := parse(call.Step, &pb.StepRequest{})
			step.SessionId = id
			report(ask(&pb.PlayRequest{Request: &pb.PlayRequest_Step{Step: step}}).GetStep().Outcome)
		}
	}
	ask(&pb.PlayRequest{Request: &pb.PlayRequest_CloseSession{CloseSession: &pb.CloseSessionRequest{SessionId: id}}})
}

func report(outcome *pb.Outcome) {
	digest := sha256.Sum256(outcome.Observations.Data)
	fmt.Printf("%x %s %s %s %s\n", digest[:8], join(outcome.Rewards),
		join(outcome.Terminated), join(outcome.Truncated), join(outcome.Info.Ticks))
}

func join(list any) string {
	return strings.Join(strings.Fields(strings.Trim(fmt.Sprint(list), "[]")), ",")
}

func parse[M proto.Message](text json.RawMessage, message M) M {
	check(protojson.Unmarshal(text, message))
	return message
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
