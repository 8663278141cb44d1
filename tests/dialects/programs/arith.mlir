func.func @constants() {
  %0 = arith.constant 7 : index
  %1 = arith.constant true
  %2 = arith.constant {note} -0.0 : f32
  %3 = arith.constant 0x7FC00001 : f32
  %4 = arith.constant dense<[1, 2]> : vector<2xi8>
  %5 = arith.constant dense<0.5> : tensor<4xbf16>
  %6 = arith.constant 255 : i8
  %7 = arith.constant 1.5
  return
}

func.func @integers(%a: i32, %b: i32, %v: vector<4xi8>, %i: index, %c: i1, %t: tensor<?xi32>) {
  %0 = arith.addi %a, %b overflow<nuw,nsw> : i32
  %1 = arith.subi %i, %i overflow<none> {note = 1} : index
  %2 = arith.muli %v, %v {overflowFlags = #arith.overflow<nsw>} : vector<4xi8>
  %3 = arith.divsi %a, %b exact : i32
  %4 = arith.shrui %t, %t exact {note} : tensor<?xi32>
  %5, %6 = arith.addui_extended %v, %v : vector<4xi8>, vector<4xi1>
  %7:2 = arith.mulsi_extended %a, %b : i32
  %8:2 = arith.mului_extended %i, %i : index
  %9 = arith.cmpi ult, %v, %v : vector<4xi8>
  %10 = arith.cmpi "sge", %a, %b {note} : i32
  %11 = arith.select %c, %v, %v : vector<4xi8>
  %12 = arith.select %9, %v, %2 {note} : vector<4xi1>, vector<4xi8>
  %13 = math.ipowi %a, %b : i32
  return
}

func.func @floats(%x: f32, %y: f32, %v: vector<2x[2]xf64>, %n: i32) {
  %0 = arith.addf %x, %y fastmath<fast> : f32
  %1 = arith.mulf %v, %v fastmath<contract, nnan> {note} : vector<2x[2]xf64>
  %2 = arith.negf %x {fastmath = #arith.fastmath<nsz,reassoc>} : f32
  %3 = arith.divf %x, %y fastmath<reassoc,nnan,ninf,nsz,arcp,contract,afn> : f32
  %4 = arith.cmpf une, %x, %y fastmath<nnan> : f32
  %5 = arith.cmpf true, %v, %v : vector<2x[2]xf64>
  %6 = math.fma %x, %y, %0 fastmath<afn> : f32
  %7 = math.fpowi %x, %n fastmath<fast> : f32, i32
  %8:2 = math.sincos %x : f32
  %9 = math.clampf %x to [%y, %0] fastmath<nnan> : f32
  %10 = math.isnan %v : vector<2x[2]xf64>
  %11 = math.isinf %x {fastmath = #arith.fastmath<nsz>} : f32
  return
}

func.func @casts(%a: i32, %x: f32, %v: vector<4xi8>, %m: memref<?xi32>, %s: f8E8M0FNU, %q: f4E2M1FN) {
  %0 = arith.extsi %a : i32 to i64
  %1 = arith.extui %v {note} : vector<4xi8> to vector<4xi9>
  %2 = arith.trunci %a overflow<nsw> : i32 to i1
  %3 = arith.extf %x : f32 to f64
  %4 = arith.extf %x fastmath<contract> : f32 to f80
  %5 = arith.truncf %x downward fastmath<fast> : f32 to bf16
  %6 = arith.truncf %x to_nearest_even : f32 to f16
  %7 = arith.truncf %x fastmath<none> : f32 to f16
  %8 = arith.sitofp %a : i32 to f16
  %9 = arith.uitofp %v : vector<4xi8> to vector<4xf32>
  %10 = arith.fptosi %x : f32 to i8
  %11 = arith.fptoui %x : f32 to i128
  %12 = arith.index_cast %a : i32 to index
  %13 = arith.index_castui %12 : index to i8
  %14 = arith.index_cast %m : memref<?xi32> to memref<?xindex>
  %15 = arith.bitcast %x : f32 to i32
  %16 = arith.scaling_extf %q, %s : f4E2M1FN, f8E8M0FNU to f32
  %17 = arith.scaling_truncf %x, %s upward : f32, f8E8M0FNU to f4E2M1FN
  return
}
