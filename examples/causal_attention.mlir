// Causal attention in CUDA Tile IR. Each block takes 64 queries, and walks over the keys 64 at a
// time. Only the tiles from the diagonal on need a mask, so splitting clears the `if` from the rest.
!Rows = !cuda_tile.partition_view<tile=(64x32), tensor_view<?x32xf16, strides=[32,1]>>

cuda_tile.module @attention {
  entry @causal(%Q: tile<ptr<f16>>, %K: tile<ptr<f16>>, %V: tile<ptr<f16>>, %O: tile<ptr<f16>>,
                %length: tile<i32>) optimization_hints=<sm_100 = {occupancy = 2}> {
    %row, %y, %z = get_tile_block_id : tile<i32>
    %zero = constant <i32: 0> : tile<i32>
    %one = constant <i32: 1> : tile<i32>
    %n = assume div_by<64>, %length : tile<i32>

    %q_all = make_tensor_view %Q, shape = [%n, 32], strides = [32, 1]
        : tile<i32> -> tensor_view<?x32xf16, strides=[32,1]>
    %k_all = make_tensor_view %K, shape = [%n, 32], strides = [32, 1]
        : tile<i32> -> tensor_view<?x32xf16, strides=[32,1]>
    %v_all = make_tensor_view %V, shape = [%n, 32], strides = [32, 1]
        : tile<i32> -> tensor_view<?x32xf16, strides=[32,1]>
    %o_all = make_tensor_view %O, shape = [%n, 32], strides = [32, 1]
        : tile<i32> -> tensor_view<?x32xf16, strides=[32,1]>
    %qs = make_partition_view %q_all : !Rows
    %ks = make_partition_view %k_all : !Rows
    %vs = make_partition_view %v_all : !Rows
    %os = make_partition_view %o_all : !Rows
    %q, %q_read = load_view_tko weak %qs[%row, %zero] : !Rows, tile<i32> -> tile<64x32xf16>, token

    %places = iota : tile<64xi32>
    %down = reshape %places : tile<64xi32> -> tile<64x1xi32>
    %across = reshape %places : tile<64xi32> -> tile<1x64xi32>
    %query = broadcast %down : tile<64x1xi32> -> tile<64x64xi32>
    %key = broadcast %across : tile<1x64xi32> -> tile<64x64xi32>
    %is_seen = cmpi less_than_or_equal %key, %query, signed : tile<64x64xi32> -> tile<64x64xi1>
    %hidden = constant <f32: 0xFF800000> : tile<64x64xf32>
    %no_scores = constant <f32: 0.0> : tile<64x64xf32>
    %no_top = constant <f32: 0xFF800000> : tile<64x1xf32>
    %no_weight = constant <f32: 0.0> : tile<64x1xf32>
    %no_sum = constant <f32: 0.0> : tile<64x32xf32>
    %end = addi %row, %one : tile<i32>

    %last:3 = for %j in (%zero to %end, step %one) : tile<i32>
        iter_values(%top = %no_top, %weight = %no_weight, %sum = %no_sum)
        -> (tile<64x1xf32>, tile<64x1xf32>, tile<64x32xf32>) {
      %k, %k_read = load_view_tko weak %ks[%j, %zero] : !Rows, tile<i32> -> tile<64x32xf16>, token
      %kt = permute %k [1, 0] : tile<64x32xf16> -> tile<32x64xf16>
      %all = mmaf %q, %kt, %no_scores : tile<64x32xf16>, tile<32x64xf16>, tile<64x64xf32>
      %on_diagonal = cmpi greater_than_or_equal %j, %row, signed : tile<i32> -> tile<i1>
      %scores = if %on_diagonal -> (tile<64x64xf32>) {
        %masked = select %is_seen, %all, %hidden : tile<64x64xi1>, tile<64x64xf32>
        yield %masked : tile<64x64xf32>
      } else {
        yield %all : tile<64x64xf32>
      }

      // A softmax that keeps a running maximum, and rescales what it has summed so far.
      %best = reduce %scores dim=1 identities=[0xFF800000 : f32] : tile<64x64xf32> -> tile<64xf32>
      (%a: tile<f32>, %b: tile<f32>) {
        %c = maxf %a, %b : tile<f32>
        yield %c : tile<f32>
      }
      %best_down = reshape %best : tile<64xf32> -> tile<64x1xf32>
      %new_top = maxf %top, %best_down : tile<64x1xf32>
      %tops = broadcast %new_top : tile<64x1xf32> -> tile<64x64xf32>
      %shifted = subf %scores, %tops : tile<64x64xf32>
      %p = exp %shifted : tile<64x64xf32>
      %drop = subf %top, %new_top : tile<64x1xf32>
      %scale = exp %drop : tile<64x1xf32>
      %added = reduce %p dim=1 identities=[0.0 : f32] : tile<64x64xf32> -> tile<64xf32>
      (%a: tile<f32>, %b: tile<f32>) {
        %c = addf %a, %b : tile<f32>
        yield %c : tile<f32>
      }
      %added_down = reshape %added : tile<64xf32> -> tile<64x1xf32>
      %new_weight = fma %weight, %scale, %added_down : tile<64x1xf32>
      %scales = broadcast %scale : tile<64x1xf32> -> tile<64x32xf32>
      %kept = mulf %sum, %scales : tile<64x32xf32>
      %v, %v_read = load_view_tko weak %vs[%j, %zero] : !Rows, tile<i32> -> tile<64x32xf16>, token
      %p_half = ftof %p : tile<64x64xf32> -> tile<64x64xf16>
      %new_sum = mmaf %p_half, %v, %kept : tile<64x64xf16>, tile<64x32xf16>, tile<64x32xf32>
      continue %new_top, %new_weight, %new_sum : tile<64x1xf32>, tile<64x1xf32>, tile<64x32xf32>
    }

    %weights = broadcast %last#1 : tile<64x1xf32> -> tile<64x32xf32>
    %mean = divf %last#2, %weights : tile<64x32xf32>
    %out = ftof %mean : tile<64x32xf32> -> tile<64x32xf16>
    %stored = store_view_tko weak %out, %os[%row, %zero] : tile<64x32xf16>, !Rows, tile<i32> -> token
    return
  }
}
