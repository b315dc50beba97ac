package cfamily

import _ "embed"

// The helper gantry_a or gantry_a_b is in a.cl. An embed.FS would add its code to every program.
var (
	//go:embed helpers/barrier.cl
	barrierSource string
	//go:embed helpers/dadd.cl
	daddSource string
	//go:embed helpers/dot.cl
	dotSource string
	//go:embed helpers/fabs.cl
	fabsSource string
	//go:embed helpers/fadd.cl
	faddSource string
	//go:embed helpers/fdiv.cl
	fdivSource string
	//go:embed helpers/fence.cl
	fenceSource string
	//go:embed helpers/float.cl
	floatSource string
	//go:embed helpers/half.cl
	halfSource string
	//go:embed helpers/llvmpipe.cl
	llvmpipeSource string
	//go:embed helpers/muladddouble.cl
	muladddoubleSource string
	//go:embed helpers/muladdfloat.cl
	muladdfloatSource string
	//go:embed helpers/sqrt.cl
	sqrtSource string
	//go:embed helpers/subgroup.cl
	subgroupSource string
	//go:embed helpers/wave.cl
	waveSource string
)

var sources = [...]struct {
	file string
	text *string
}{
	{"barrier", &barrierSource},
	{"dadd", &daddSource},
	{"dot", &dotSource},
	{"fabs", &fabsSource},
	{"fadd", &faddSource},
	{"fdiv", &fdivSource},
	{"fence", &fenceSource},
	{"float", &floatSource},
	{"half", &halfSource},
	{"llvmpipe", &llvmpipeSource},
	{"muladddouble", &muladddoubleSource},
	{"muladdfloat", &muladdfloatSource},
	{"sqrt", &sqrtSource},
	{"subgroup", &subgroupSource},
	{"wave", &waveSource},
}

func helperSource(file string) string {
	for _, s := range &sources {
		if s.file == file {
			return *s.text
		}
	}
	panic("cfamily: no helper is in " + file + ".cl")
}
