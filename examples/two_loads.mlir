// Two loads through one port, and a sum that is carried to the next iteration.
ssp.instance @two_loads of "ModuloProblem" {
  library {
    operator_type @load [latency<1>]
    operator_type @add [latency<1>]
  }
  resource {
    resource_type @port [limit<1>]
  }
  graph {
    %a = operation<@load> @a() uses[@port]
    %b = operation<@load> @b() uses[@port]
    operation<@add> @sum(%a, %b, @sum [dist<1>])
  }
}
