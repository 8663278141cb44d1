"""From affine loops to hardware pipelines, and the check of a pipeline's timing."""
