// Prints a line for each call of the conformance cases, made on a Play stream.
// Usage: conformance HOST:PORT conformance.json
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"

	pb "tickwire/v1"
)

type object = map[string]any

type testCase struct {
	Create object
	Calls  []object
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
	// Without its "expect", a call is a PlayRequest in JSON.
	ask := func(call object) *pb.PlayResponse {
		text, err := json.Marshal(call)
		check(err)
		request := &pb.PlayRequest{}
		check(protojson.Unmarshal(text, request))
		check(stream.Send(request))
		response, err := stream.Recv()
		check(err)
		return response
	}

	created := ask(object{"createSession": c.Create})
	if failure := created.GetFailure(); failure != nil {
		fmt.Println("error", failure.Code)
		return
	}
	id := created.GetCreateSession().SessionId
	var snapshots [][]byte
	stacks := map[int][]byte{}
	for _, call := range c.Calls {
		delete(call, "expect")
		var agents []any
		for name, value := range call {
			request := value.(object)
			request["sessionId"] = id
			if name == "restore" {
				request["snapshots"] = snapshots
			}
			agents, _ = request["agents"].([]any)
		}
		response := ask(call)
		if saved := response.GetSnapshot(); saved != nil {
			snapshots = saved.Snapshots
		}
		if failure := response.GetFailure(); failure != nil {
			fmt.Println("error", failure.Code)
		} else if outcome := outcomeOf(response); outcome != nil {
			report(outcome, observations(outcome, agents, stacks))
		} else {
			fmt.Println("ok")
		}
	}
	ask(object{"closeSession": object{"sessionId": id}})
}

func outcomeOf(r *pb.PlayResponse) *pb.Outcome {
	for _, outcome := range []*pb.Outcome{
		r.GetReset_().GetOutcome(), r.GetStep().GetOutcome(),
		r.GetRollout().GetOutcome(), r.GetRestore().GetOutcome(),
	} {
		if outcome != nil {
			return outcome
		}
	}
	return nil
}

// The whole observations. With WIRE_NEWEST, each agent's frames push its oldest ones out.
func observations(outcome *pb.Outcome, agents []any, stacks map[int][]byte) (whole []byte) {
	frames := outcome.Frames
	if frames == nil {
		return outcome.Observations.Data
	}
	total := 0
	for _, count := range frames.Counts {
		total += int(count)
	}
	data, frameBytes := bytes.NewBuffer(frames.Data), len(frames.Data)/total
	for i, count := range frames.Counts {
		agent := i
		if agents != nil {
			agent = int(agents[i].(float64))
		}
		fresh := data.Next(int(count) * frameBytes)
		var kept []byte
		if !frames.Replace[i] {
			kept = stacks[agent][len(fresh):]
		}
		stacks[agent] = append(kept, fresh...)
		whole = append(whole, stacks[agent]...)
	}
	return whole
}

func report(o *pb.Outcome, observations []byte) {
	parts := []any{
		digest(observations),
		join(o.Rewards, o.Tensors["rewards"]),
		join(o.Terminated, o.Tensors["terminated"]),
		join(o.Truncated, o.Tensors["truncated"]),
		join(o.Info.Ticks, o.Info.Tensors["ticks"]),
	}
	if f := o.Final; f != nil {
		parts = append(parts, join(f.Positions, nil), digest(f.Observations.Data), join(f.Info.Ticks, nil))
	}
	fmt.Println(parts...)
}

func digest(data []byte) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

// A list with commas. A session with `tensors` sends a tensor in its place.
func join[T any](list []T, tensor *pb.Tensor) string {
	if tensor != nil {
		list = make([]T, tensor.Shape[0])
		check(binary.Read(bytes.NewReader(tensor.Data), binary.LittleEndian, list))
	}
	return strings.Join(strings.Fields(strings.Trim(fmt.Sprint(list), "[]")), ",")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
