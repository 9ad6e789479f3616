// Balances CartPole, then plays Breakout at random. Usage: agent HOST:PORT
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"math/rand"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "tickwire/v1"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: agent HOST:PORT")
	}
	// Forty-two RGB screens in one reply pass gRPC's default limit of 4 MiB.
	connection := must(grpc.Dial(os.Args[1], grpc.WithInsecure(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32))))
	defer connection.Close()
	client := pb.NewSimulationServiceClient(connection)

	play(client, "CartPole-v1", &pb.Options{DecisionPeriod: []int32{2}}, func(seen *pb.Tensor) int32 {
		// Position, velocity, angle and angular velocity, as little-endian float32.
		at := func(i int) float32 {
			return math.Float32frombits(binary.LittleEndian.Uint32(seen.Data[4*i:]))
		}
		if 0.1*at(0)+0.3*at(1)+5*at(2)+at(3) > 0 {
			return 1
		}
		return 0
	})

	dice := rand.New(rand.NewSource(0))
	play(client, "ALE/Breakout-v5", &pb.Options{Preset: pb.Preset_PRESET_DQN.Enum()}, func(*pb.Tensor) int32 {
		return dice.Int31n(4)
	})
}

// play runs one episode and prints how it went.
func play(client pb.SimulationServiceClient, envID string, options *pb.Options, policy func(*pb.Tensor) int32) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	id := must(client.CreateSession(ctx, &pb.CreateSessionRequest{EnvId: envID, Options: options})).SessionId
	defer client.CloseSession(ctx, &pb.CloseSessionRequest{SessionId: id})

	outcome := must(client.Reset(ctx, &pb.ResetRequest{SessionId: id, Seed: proto.Uint64(0)})).Outcome
	score := 0.0
	for !outcome.Terminated[0] && !outcome.Truncated[0] {
		actions := []int32{policy(outcome.Observations)}
		outcome = must(client.Step(ctx, &pb.StepRequest{SessionId: id, Actions: actions})).Outcome
		score += outcome.Rewards[0]
	}
	fmt.Printf("%s: score %g in %d ticks\n", envID, score, outcome.Info.EpisodeTicks[0])
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
